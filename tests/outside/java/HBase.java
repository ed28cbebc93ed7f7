import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseTestingUtility;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * HBase on loopback, with the table `notes`. It prints ZooKeeper's port, and then obeys lines of tab-separated words:
 * `put ROW FAMILY COLUMN VALUE`, `delete ROW [FAMILY [COLUMN]]`, `roll` for a new log, and `dump`.
 */
public class HBase {
  public static void main(String[] arguments) throws Exception {
    HBaseTestingUtility cluster = new HBaseTestingUtility();
    Configuration settings = cluster.getConfiguration();
    settings.set("hbase.master.hostname", "localhost");
    settings.set("hbase.unsafe.regionserver.hostname", "localhost");
    settings.set("hbase.master.ipc.address", "127.0.0.1");
    settings.set("hbase.regionserver.ipc.address", "127.0.0.1");
    settings.set("hbase.zookeeper.property.clientPortAddress", "127.0.0.1");
    settings.set("hbase.master.info.port", "-1");
    settings.set("hbase.regionserver.info.port", "-1");
    settings.set("hbase.unsafe.stream.capability.enforce", "false");
    settings.set("hbase.wal.provider", "filesystem");
    settings.set("replication.source.sleepforretries", "100");
    settings.set("replication.source.maxretriesmultiplier", "10");
    cluster.startMiniCluster();
    byte[][] families = {Bytes.toBytes("a"), Bytes.toBytes("b")}, splits = {Bytes.toBytes("r5")};
    Table table = cluster.createTable(TableName.valueOf("notes"), families, splits);
    System.out.println("ready " + cluster.getZkCluster().getClientPort());
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      byte[][] words = Bytes.toByteArrays(line.split("\t"));
      if (line.startsWith("put")) {
        table.put(new Put(words[1]).addColumn(words[2], words[3], words[4]));
      } else if (line.startsWith("delete")) {
        Delete row = new Delete(words[1]);
        table.delete(words.length == 4 ? row.addColumns(words[2], words[3]) : words.length == 3 ? row.addFamily(words[2]) : row);
      } else if (line.equals("roll")) {
        cluster.getAdmin().rollWALWriter(cluster.getHBaseCluster().getRegionServer(0).getServerName());
      } else {
        for (Result row : table.getScanner(new Scan())) {
          for (var cell : row.rawCells()) {
            String column = Bytes.toString(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength());
            String value = Bytes.toString(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength());
            System.out.println("cell\t" + Bytes.toString(row.getRow()) + "\t" + column + "\t" + value);
          }
        }
        System.out.println("peers\t" + cluster.getAdmin().listReplicationPeers().size());
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
