import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseTestingUtility;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.coprocessor.*;
import org.apache.hadoop.hbase.regionserver.MiniBatchOperationInProgress;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.AccessController;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.log4j.*;

/**
 * HBase on loopback, with the table `notes`, which the user `reader` may only read. It prints ZooKeeper's port, and then
 * obeys lines of tab-separated words: `put ROW FAMILY COLUMN VALUE`, `delete ROW [FAMILY [COLUMN]]`, `roll` for a new
 * log, `unsubscribe` to remove every peer, and `dump`. `create TABLE FAMILY` makes a table whose changes are replicated,
 * and `store TABLE ROW FAMILY COLUMN BASE64` puts bytes in one.
 */
public class HBase {
  /** Holds a change to the row `slow` when it is in the log, and cannot yet be read. */
  public static class Delay implements RegionCoprocessor, RegionObserver {
    @Override
    public Optional<RegionObserver> getRegionObserver() {
      return Optional.of(this);
    }

    @Override
    public void postBatchMutate(
        ObserverContext<RegionCoprocessorEnvironment> context, MiniBatchOperationInProgress<Mutation> batch) {
      if (Bytes.toString(batch.getOperation(0).getRow()).equals("slow")) {
        org.apache.hadoop.hbase.util.Threads.sleep(5000);
      }
    }
  }

  public static void main(String[] arguments) throws Throwable {
    PrintStream out = System.out;
    // HBase logs to standard output, and would stop when that pipe is full.
    System.setOut(System.err);
    Logger.getLogger("patterdale").setLevel(Level.INFO);
    Logger.getLogger("patterdale").addAppender(new FileAppender(new SimpleLayout(), "endpoint.log"));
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
    settings.set("hbase.security.authorization", "true");
    for (String place : new String[] {"master", "regionserver", "region"}) {
      settings.set("hbase.coprocessor." + place + ".classes", AccessController.class.getName());
    }
    String user = System.getProperty("user.name");
    settings.set("hbase.superuser", user + "," + user + ".hfs.0");
    cluster.startMiniCluster();
    cluster.waitTableAvailable(AccessControlClient.ACL_TABLE_NAME);
    byte[][] families = {Bytes.toBytes("a"), Bytes.toBytes("b")}, splits = {Bytes.toBytes("r5")};
    Table table = cluster.createTable(TableName.valueOf("notes"), families, splits);
    for (var region : cluster.getHBaseCluster().getRegions(table.getName())) {
      region.getCoprocessorHost().load(Delay.class, 0, settings);
    }
    AccessControlClient.grant(cluster.getConnection(), table.getName(), "reader", null, null, Permission.Action.READ);
    out.println("ready " + cluster.getZkCluster().getClientPort());
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      byte[][] words = Bytes.toByteArrays(line.split("\t"));
      if (line.startsWith("put")) {
        table.put(new Put(words[1]).addColumn(words[2], words[3], words[4]));
      } else if (line.startsWith("delete")) {
        Delete row = new Delete(words[1]);
        table.delete(words.length == 4 ? row.addColumns(words[2], words[3]) : words.length == 3 ? row.addFamily(words[2]) : row);
      } else if (line.startsWith("create")) {
        var family = ColumnFamilyDescriptorBuilder.newBuilder(words[2]).setScope(1).build();
        var other = TableDescriptorBuilder.newBuilder(TableName.valueOf(words[1])).setColumnFamily(family);
        cluster.getAdmin().createTable(other.build());
      } else if (line.startsWith("store")) {
        Put put = new Put(words[2]).addColumn(words[3], words[4], java.util.Base64.getDecoder().decode(words[5]));
        cluster.getConnection().getTable(TableName.valueOf(words[1])).put(put);
      } else if (line.equals("roll")) {
        cluster.getAdmin().rollWALWriter(cluster.getHBaseCluster().getRegionServer(0).getServerName());
      } else if (line.equals("unsubscribe")) {
        for (var peer : cluster.getAdmin().listReplicationPeers()) {
          cluster.getAdmin().removeReplicationPeer(peer.getPeerId());
        }
      } else {
        for (Result row : table.getScanner(new Scan())) {
          for (var cell : row.rawCells()) {
            String column = Bytes.toString(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength());
            String value = Bytes.toString(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength());
            out.println("cell\t" + Bytes.toString(row.getRow()) + "\t" + column + "\t" + value);
          }
        }
        out.println("peers\t" + cluster.getAdmin().listReplicationPeers().size());
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
