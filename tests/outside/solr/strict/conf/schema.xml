<?xml version="1.0" encoding="UTF-8"?>
<schema name="strict" version="1.6">
  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="title" type="general"/>
  <field name="body" type="english" multiValued="true"/>
  <field name="code" type="spaced"/>
  <field name="text" type="general" multiValued="true" stored="false"/>
  <field name="label" type="string" multiValued="true"/>
  <field name="kind" type="string" default="plain"/>
  <field name="secret" type="string" stored="false" docValues="false"/>
  <field name="name" type="folded"/>
  <field name="tags" type="string" multiValued="true"/>
  <field name="year" type="int"/>
  <field name="sizes" type="long" multiValued="true"/>
  <field name="price" type="float"/>
  <field name="weight" type="double"/>
  <field name="sold" type="flag"/>
  <field name="at" type="time"/>
  <field name="place" type="location"/>
  <dynamicField name="*_s" type="string"/>
  <dynamicField name="*_t" type="general"/>
  <dynamicField name="*_sound" type="phonetic"/>
  <copyField source="title" dest="text"/>
  <copyField source="*_t" dest="text"/>
  <copyField source="title" dest="label" maxChars="5"/>

  <fieldType name="string" class="solr.StrField" docValues="true" sortMissingLast="true"/>
  <fieldType name="flag" class="solr.BoolField" sortMissingLast="true"/>
  <fieldType name="int" class="solr.IntPointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="float" class="solr.FloatPointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="double" class="solr.DoublePointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="time" class="solr.DatePointField" docValues="true" sortMissingLast="true"/>
  <fieldType name="location" class="solr.LatLonPointSpatialField" docValues="true"/>
  <fieldType name="general" class="solr.TextField" positionIncrementGap="100">
    <analyzer type="index">
      <tokenizer class="solr.StandardTokenizerFactory"/>
      <filter class="solr.LowerCaseFilterFactory"/>
    </analyzer>
    <analyzer type="query">
      <tokenizer class="solr.StandardTokenizerFactory"/>
      <filter class="solr.SynonymGraphFilterFactory" synonyms="synonyms.txt" ignoreCase="true"/>
      <filter class="solr.LowerCaseFilterFactory"/>
    </analyzer>
  </fieldType>
  <fieldType name="english" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="stop" words="stopwords.txt" ignoreCase="true"/>
      <filter name="lowercase"/>
      <filter name="englishPossessive"/>
      <filter name="asciiFolding"/>
      <filter name="keywordMarker" protected="protected.txt"/>
      <filter name="porterStem"/>
    </analyzer>
  </fieldType>
  <fieldType name="spaced" class="solr.TextField">
    <analyzer><tokenizer name="whitespace"/></analyzer>
  </fieldType>
  <fieldType name="folded" class="solr.TextField" sortMissingLast="true">
    <analyzer><tokenizer name="keyword"/><filter name="lowercase"/></analyzer>
  </fieldType>
  <fieldType name="phonetic" class="solr.TextField">
    <analyzer><tokenizer name="standard"/><filter name="doubleMetaphone"/></analyzer>
  </fieldType>
</schema>
