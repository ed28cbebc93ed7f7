<schema name="tweets" version="1.6">
  <uniqueKey>id</uniqueKey>
  <field name="id" type="string"/>
  <field name="text" type="english"/>
  <field name="created_dt" type="time"/>
  <field name="account_s" type="string"/>
  <field name="retweets_i" type="int"/>

  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="int" class="solr.IntPointField"/>
  <fieldType name="time" class="solr.DatePointField"/>
  <fieldType name="english" class="solr.TextField">
    <analyzer>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="porterStem"/>
    </analyzer>
  </fieldType>
</schema>
