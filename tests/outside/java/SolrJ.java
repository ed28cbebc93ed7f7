import java.util.*;
import org.apache.solr.client.solrj.*;
import org.apache.solr.client.solrj.beans.Field;
import org.apache.solr.client.solrj.impl.*;
import org.apache.solr.client.solrj.request.*;
import org.apache.solr.client.solrj.response.*;
import org.apache.solr.common.*;

/** Uses a collection through each of SolrJ's clients, and prints what comes back, with its Java types. */
@SuppressWarnings({"deprecation", "removal"})
public class SolrJ {
  public static class Book {
    @Field public String id;
    @Field("title_t") public String title;
    @Field("year_i") public int year;
    @Field("price_f") public float price;
    @Field("sold_b") public boolean sold;
    @Field("at_dt") public Date at;
    @Field("tag_ss") public List<String> tags;
  }

  static String typed(Object value) {
    if (value instanceof Collection<?> values) return values.stream().map(SolrJ::typed).toList().toString();
    if (value instanceof Date time) return "Date " + time.getTime();
    if (value instanceof CharSequence text) return "String " + text;
    return value == null ? "null" : value.getClass().getSimpleName() + " " + value;
  }

  static void show(String label, SolrDocument document) {
    Map<String, String> fields = new TreeMap<>();
    if (document != null) {
      for (String name : document.getFieldNames()) {
        Object value = document.getFieldValue(name);
        boolean varies = name.equals("_version_") || name.equals("score");
        fields.put(name, varies ? value.getClass().getSimpleName() : typed(value));
      }
    }
    System.out.println(label + " " + fields);
  }

  static long count(SolrClient client, String query) throws Exception {
    return client.query(new SolrQuery(query).setRows(0)).getResults().getNumFound();
  }

  static void use(SolrClient client) throws Exception {
    client.deleteByQuery("*:*");
    System.out.println("ping " + client.ping().getStatus());
    SolrInputDocument first = new SolrInputDocument("id", "a b", "title_t", "Red fish, blue fish & <b>é\uD83D\uDC1F");
    first.addField("year_i", 1960);
    first.addField("copies_l", 1L << 40);
    first.addField("price_f", 0.1f);
    first.addField("weight_d", -2.5e-7);
    first.addField("at_dt", new Date(981173106500L));
    first.addField("tag_ss", List.of("sea", "x".repeat(100)));
    client.add(first);
    Book book = new Book();
    book.id = "b";
    book.title = "A red boat";
    book.year = -7;
    book.price = 2.5f;
    book.sold = true;
    book.at = new Date(-1000L);
    book.tags = List.of("sea");
    client.addBean(book);
    client.add(List.of(new SolrInputDocument("id", "c"), new SolrInputDocument("id", "d")), 60000);
    show("waiting", client.getById("a b"));
    client.deleteById(List.of("c", "absent"));
    client.commit();

    SolrQuery query = new SolrQuery("title_t:red").setFields("*", "score").addSort("id", SolrQuery.ORDER.asc);
    query.addFacetField("tag_ss", "year_i").addFacetQuery("year_i:[0 TO *]").setFacetMissing(true);
    QueryResponse reply = client.query(query, SolrRequest.METHOD.POST);
    reply.getResults().forEach(document -> show("found", document));
    System.out.printf("best %.4f%n", reply.getResults().getMaxScore());
    System.out.println("facets " + reply.getFacetFields() + " " + reply.getFacetQuery());
    Book back = client.query(new SolrQuery("id:b")).getBeans(Book.class).get(0);
    System.out.println("bean " + List.of(back.title, back.year, back.price, back.sold, back.at.getTime(), back.tags));

    SolrInputDocument change = new SolrInputDocument("id", "b");
    change.addField("year_i", Map.of("inc", 10));
    change.addField("tag_ss", Map.of("add", List.of("sail", "oar")));
    change.addField("title_t", Collections.singletonMap("set", null));
    client.add(change);
    client.getById(List.of("b", "c", "d")).forEach(document -> show("got", document));
    SolrInputDocument stale = new SolrInputDocument("id", "b");
    stale.addField("_version_", 12345L);
    for (SolrInputDocument bad : List.of(stale, new SolrInputDocument("id", "e", "year_i", "many"))) {
      try {
        client.add(bad);
      } catch (SolrException refusal) {
        System.out.println("refused " + refusal.code());
      }
    }
    client.deleteByQuery("year_i:1960");
    client.commit();
    System.out.println("left " + count(client, "*:*"));
    client.close();
  }

  /** It sends far more in one request than the largest body that is taken whole. */
  static void stream(SolrClient client, SolrClient reader, int documents) throws Exception {
    reader.deleteByQuery("*:*");
    for (int number = 0; number < documents; number++) {
      client.add(new SolrInputDocument("id", "n" + number, "ignored_text", "y".repeat(10_000), "year_i", "" + number));
    }
    client.commit();
    System.out.println("streamed " + count(reader, "*:*") + " " + count(reader, "year_i:[* TO 99]"));
    client.close();
  }

  public static void main(String[] arguments) throws Exception {
    String url = arguments[0];
    use(new HttpSolrClient.Builder(url).build());
    use(new Http2SolrClient.Builder(url).build());
    HttpSolrClient xml = new HttpSolrClient.Builder(url).withResponseParser(new XMLResponseParser()).build();
    xml.setRequestWriter(new RequestWriter());
    use(xml);
    Http2SolrClient reader = new Http2SolrClient.Builder(url).build();
    stream(new ConcurrentUpdateSolrClient.Builder(url).withQueueSize(500).withThreadCount(1).build(), reader, 4000);
    stream(new ConcurrentUpdateHttp2SolrClient.Builder(url, reader).withQueueSize(500).build(), reader, 500);
    System.exit(0);
  }
}
