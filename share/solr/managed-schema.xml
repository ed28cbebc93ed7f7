<!-- The schema of a collection that is made without one. It has the names and the types that Solr's clients expect. -->
<schema name="default" version="1.6">
  <uniqueKey>id</uniqueKey>
  <field name="id" type="string" required="true"/>

  <dynamicField name="*_s" type="string"/>
  <dynamicField name="*_ss" type="strings"/>
  <dynamicField name="*_i" type="pint"/>
  <dynamicField name="*_is" type="pints"/>
  <dynamicField name="*_l" type="plong"/>
  <dynamicField name="*_ls" type="plongs"/>
  <dynamicField name="*_f" type="pfloat"/>
  <dynamicField name="*_fs" type="pfloats"/>
  <dynamicField name="*_d" type="pdouble"/>
  <dynamicField name="*_ds" type="pdoubles"/>
  <dynamicField name="*_b" type="boolean"/>
  <dynamicField name="*_bs" type="booleans"/>
  <dynamicField name="*_dt" type="pdate"/>
  <dynamicField name="*_dts" type="pdates"/>
  <dynamicField name="*_t" type="text_general" multiValued="false"/>
  <dynamicField name="*_txt" type="text_general"/>
  <dynamicField name="*_txt_en" type="text_en"/>
  <dynamicField name="*_ws" type="text_ws"/>
  <dynamicField name="*_s_lower" type="lowercase"/>
  <dynamicField name="attr_*" type="text_general"/>
  <!-- The start of each text whose type was guessed is copied here, for sorting and counting. -->
  <dynamicField name="*_str" type="strings" stored="false"/>
  <dynamicField name="ignored_*" type="strings" indexed="false" stored="false"/>

  <fieldType name="string" class="solr.StrField" sortMissingLast="true"/>
  <fieldType name="strings" class="solr.StrField" sortMissingLast="true" multiValued="true"/>
  <fieldType name="boolean" class="solr.BoolField" sortMissingLast="true"/>
  <fieldType name="booleans" class="solr.BoolField" sortMissingLast="true" multiValued="true"/>
  <fieldType name="pint" class="solr.IntPointField"/>
  <fieldType name="pints" class="solr.IntPointField" multiValued="true"/>
  <fieldType name="plong" class="solr.LongPointField"/>
  <fieldType name="plongs" class="solr.LongPointField" multiValued="true"/>
  <fieldType name="pfloat" class="solr.FloatPointField"/>
  <fieldType name="pfloats" class="solr.FloatPointField" multiValued="true"/>
  <fieldType name="pdouble" class="solr.DoublePointField"/>
  <fieldType name="pdoubles" class="solr.DoublePointField" multiValued="true"/>
  <fieldType name="pdate" class="solr.DatePointField"/>
  <fieldType name="pdates" class="solr.DatePointField" multiValued="true"/>
  <fieldType name="text_general" class="solr.TextField" positionIncrementGap="100" multiValued="true">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_en" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="stop"/>
      <filter name="englishPossessive"/>
      <filter name="porterStem"/>
    </analyzer>
  </fieldType>
  <fieldType name="text_ws" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <tokenizer name="whitespace"/>
    </analyzer>
  </fieldType>
  <fieldType name="lowercase" class="solr.TextField">
    <analyzer>
      <tokenizer name="keyword"/>
      <filter name="lowercase"/>
    </analyzer>
  </fieldType>
</schema>
