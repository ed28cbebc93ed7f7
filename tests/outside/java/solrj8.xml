<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>patterdale</groupId>
  <artifactId>test-solrj8</artifactId>
  <version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.solr</groupId><artifactId>solr-solrj</artifactId><version>8.11.4</version></dependency>
  </dependencies>
</project>
