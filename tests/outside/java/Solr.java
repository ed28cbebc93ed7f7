import org.apache.solr.embedded.JettyConfig;
import org.apache.solr.embedded.JettySolrRunner;

/** Solr on loopback, with the cores in a home. It prints its port, and runs until its input ends. */
public class Solr {
  public static void main(String[] arguments) throws Exception {
    var out = System.out;
    System.setOut(System.err);
    JettySolrRunner solr = new JettySolrRunner(arguments[0], JettyConfig.builder().setPort(0).build());
    solr.start();
    out.println("ready " + solr.getLocalPort());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
