import java.io.File;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** A name node and a data node on loopback. It prints its RPC and HTTP ports, and runs until its input ends. */
public class Hdfs {
  public static void main(String[] arguments) throws Exception {
    HdfsConfiguration settings = new HdfsConfiguration();
    // Small blocks make the test files span several.
    settings.set("dfs.blocksize", "1048576");
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(settings, new File(arguments[0])).build();
    cluster.waitActive();
    System.out.println("ready " + cluster.getNameNodePort() + " " + cluster.getNameNode().getHttpAddress().getPort());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
