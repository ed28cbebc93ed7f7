<!-- A solrconfig.xml that guesses the types of new fields, with Solr's usual caches. -->
<config>
  <luceneMatchVersion>9.12</luceneMatchVersion>
  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <autoCommit><maxTime>15000</maxTime><openSearcher>false</openSearcher></autoCommit>
  </updateHandler>
  <query>
    <filterCache size="512" autowarmCount="0"/>
    <queryResultCache size="512" autowarmCount="0"/>
    <documentCache size="512" autowarmCount="0"/>
    <enableLazyFieldLoading>true</enableLazyFieldLoading>
  </query>
  <requestHandler name="/select" class="solr.SearchHandler"/>
  <updateRequestProcessorChain name="add-unknown-fields-to-the-schema" default="true">
    <processor class="solr.UUIDUpdateProcessorFactory"/>
    <processor class="solr.RemoveBlankFieldUpdateProcessorFactory"/>
    <processor class="solr.FieldNameMutatingUpdateProcessorFactory">
      <str name="pattern">[^\w-\.]</str>
      <str name="replacement">_</str>
    </processor>
    <processor class="solr.ParseBooleanFieldUpdateProcessorFactory"/>
    <processor class="solr.ParseLongFieldUpdateProcessorFactory"/>
    <processor class="solr.ParseDoubleFieldUpdateProcessorFactory"/>
    <processor class="solr.ParseDateFieldUpdateProcessorFactory">
      <arr name="format"><str>yyyy-MM-dd['T'[HH:mm[:ss[.SSS]][z</str><str>yyyy-MM-dd HH:mm[:ss[.SSS]][z</str></arr>
    </processor>
    <processor class="solr.AddSchemaFieldsUpdateProcessorFactory">
      <lst name="typeMapping">
        <str name="valueClass">java.lang.String</str>
        <str name="fieldType">text_general</str>
        <lst name="copyField"><str name="dest">*_str</str><int name="maxChars">256</int></lst>
        <bool name="default">true</bool>
      </lst>
      <lst name="typeMapping"><str name="valueClass">java.lang.Boolean</str><str name="fieldType">booleans</str></lst>
      <lst name="typeMapping"><str name="valueClass">java.util.Date</str><str name="fieldType">pdates</str></lst>
      <lst name="typeMapping">
        <str name="valueClass">java.lang.Long</str>
        <str name="valueClass">java.lang.Integer</str>
        <str name="fieldType">plongs</str>
      </lst>
      <lst name="typeMapping"><str name="valueClass">java.lang.Number</str><str name="fieldType">pdoubles</str></lst>
    </processor>
    <processor class="solr.DistributedUpdateProcessorFactory"/>
    <processor class="solr.RunUpdateProcessorFactory"/>
  </updateRequestProcessorChain>
</config>
