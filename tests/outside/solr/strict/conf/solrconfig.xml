<config>
  <luceneMatchVersion>9.12</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
  <updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
  <requestHandler name="/select" class="solr.SearchHandler">
    <lst name="defaults"><str name="df">text</str></lst>
  </requestHandler>
  <initParams path="/update/**"><lst name="defaults"><str name="df">text</str></lst></initParams>
</config>
