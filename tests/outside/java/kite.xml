<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>patterdale</groupId>
  <artifactId>test-kite</artifactId>
  <version>1</version>
  <dependencies>
    <dependency><groupId>org.kitesdk</groupId><artifactId>kite-morphlines-core</artifactId><version>1.1.0</version></dependency>
    <dependency><groupId>org.kitesdk</groupId><artifactId>kite-morphlines-avro</artifactId><version>1.1.0</version></dependency>
    <dependency><groupId>org.kitesdk</groupId><artifactId>kite-morphlines-json</artifactId><version>1.1.0</version></dependency>
  </dependencies>
</project>
