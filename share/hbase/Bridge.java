package patterdale;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.replication.ReplicationPeerConfig;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * HBase's client for `patterdale feed`. It prints whole rows as lines of JSON, and after each batch a mark, which the
 * indexer answers with a line once it has committed. Rows are always read afresh, one batch at a time, so no order of
 * events can leave an old version in the index.
 */
public class Bridge {
  static final int COMMITTED = 0x7f;
  private static final int BATCH_ROWS = 2000;

  private final PrintStream out;
  private final Semaphore commits = new Semaphore(0);
  private final Lock turn = new ReentrantLock(true);
  private Table table;

  private Bridge(PrintStream out) {
    this.out = out;
  }

  /** The arguments are an action, the peer, the table, and settings as name=value. */
  public static void main(String[] arguments) throws Exception {
    PrintStream rows = System.out;
    // HBase's log must not mix with the rows.
    System.setOut(System.err);
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
      System.err.println(failure.toString().split("\n")[0]);
      Runtime.getRuntime().halt(1);
    });
    Configuration settings = HBaseConfiguration.create();
    for (int place = 3; place < arguments.length; place++) {
      String[] pair = arguments[place].split("=", 2);
      settings.set(pair[0], pair[1]);
    }
    String peer = arguments[1];
    TableName name = TableName.valueOf(arguments[2]);
    if (arguments[0].equals("follow")) {
      new Bridge(rows).follow(settings, name, peer);
    }
    try (Connection connection = ConnectionFactory.createConnection(settings); Admin admin = connection.getAdmin()) {
      boolean exists = hasPeer(admin, peer);
      if (arguments[0].equals("subscribe")) {
        admin.getDescriptor(name);
        ReplicationPeerConfig config = ReplicationPeerConfig.newBuilder()
            .setReplicationEndpointImpl(Endpoint.class.getName())
            .setReplicateAllUserTables(false)
            .setTableCFsMap(Collections.singletonMap(name, null))
            .putConfiguration("listen", settings.get("listen"))
            .build();
        if (exists) {
          admin.updateReplicationPeerConfig(peer, config);
        } else {
          admin.addReplicationPeer(peer, config);
          rows.println("added");
          rows.flush();
        }
      } else if (exists) {
        admin.removeReplicationPeer(peer);
      }
    }
    System.exit(0);
  }

  private interface Work {
    void run() throws Exception;
  }

  private static void inBackground(Work work) {
    new Thread(() -> {
      try {
        work.run();
      } catch (Exception failure) {
        throw new IllegalStateException(failure.toString());
      }
    }).start();
  }

  private void follow(Configuration settings, TableName name, String peer) throws Exception {
    inBackground(() -> {
      while (System.in.read() >= 0) {
        commits.release();
      }
      Runtime.getRuntime().halt(0);
    });
    if (isKnownToBeGone(settings, peer)) {
      throw new IOException("HBase no longer has the peer " + peer + "; run delete-indexer, and add the indexer again");
    }
    table = ConnectionFactory.createConnection(settings).getTable(name);
    String after = settings.get("load.after");
    if (after != null) {
      inBackground(() -> load(Base64.getDecoder().decode(after)));
    }
    try (ServerSocket listener = new ServerSocket()) {
      listener.setReuseAddress(true);
      listener.bind(Endpoint.address(settings.get("listen")));
      while (true) {
        Socket socket = listener.accept();
        inBackground(() -> serve(socket, peer));
      }
    }
  }

  private static boolean hasPeer(Admin admin, String peer) throws IOException {
    return admin.listReplicationPeers().stream().anyMatch(other -> other.getPeerId().equals(peer));
  }

  /** Without its peer, the feed would wait for changes that never come. */
  private static boolean isKnownToBeGone(Configuration settings, String peer) {
    // While the master is down, the client would otherwise try for minutes.
    Configuration impatient = new Configuration(settings);
    impatient.setInt(HConstants.HBASE_CLIENT_RETRIES_NUMBER, 1);
    try (Connection connection = ConnectionFactory.createConnection(impatient); Admin admin = connection.getAdmin()) {
      return !hasPeer(admin, peer);
    } catch (IOException unknown) {
      // A feed needs no master, and no permission but to read its table.
      return false;
    }
  }

  private void load(byte[] after) throws Exception {
    for (int count = BATCH_ROWS; count == BATCH_ROWS; ) {
      turn.lock();
      count = 0;
      try (ResultScanner scanner = table.getScanner(new Scan().withStartRow(after, false).setLimit(BATCH_ROWS))) {
        for (Result row = scanner.next(); row != null; row = scanner.next(), count++) {
          print(after = row.getRow(), row);
        }
      }
      commit(count == BATCH_ROWS ? "{\"scanned\":\"" + Base64.getEncoder().encodeToString(after) + "\"}" : "\"loaded\"");
      turn.unlock();
    }
  }

  /** A caller can only have rows read again, so it need not be trusted. */
  private void serve(Socket socket, String peer) throws Exception {
    List<byte[]> rows = new ArrayList<>();
    try (Socket caller = socket) {
      try {
        caller.setSoTimeout(60_000);
        DataInputStream in = new DataInputStream(new BufferedInputStream(caller.getInputStream()));
        if (!in.readUTF().equals(peer)) {
          return;
        }
        for (int length = in.readShort(); length > 0; length = in.readShort()) {
          rows.add(new byte[length]);
          in.readFully(rows.get(rows.size() - 1));
        }
      } catch (IOException cutShort) {
        return;
      }
      for (int first = 0; first < rows.size(); first += BATCH_ROWS) {
        replicate(rows.subList(first, Math.min(rows.size(), first + BATCH_ROWS)));
      }
      try {
        caller.getOutputStream().write(COMMITTED);
      } catch (IOException gone) {
        // The region server will send these rows again.
      }
    }
  }

  private void replicate(List<byte[]> rows) throws Exception {
    List<Get> gets = new ArrayList<>();
    for (byte[] row : rows) {
      gets.add(new Get(row));
    }
    turn.lock();
    Result[] found = table.get(gets);
    for (int place = 0; place < found.length; place++) {
      print(rows.get(place), found[place]);
    }
    commit("\"replicated\"");
    turn.unlock();
  }

  private static String bytes(byte[] bytes) {
    return "{\"base64\":\"" + Base64.getEncoder().encodeToString(bytes) + "\"}";
  }

  private void print(byte[] key, Result row) {
    List<String> cells = new ArrayList<>();
    for (Cell cell : row.isEmpty() ? new Cell[0] : row.rawCells()) {
      StringBuilder member = new StringBuilder("\"");
      for (char c : (name(CellUtil.cloneFamily(cell)) + ":" + name(CellUtil.cloneQualifier(cell))).toCharArray()) {
        member.append(c >= '#' && c <= 'z' && c != '\\' ? String.valueOf(c) : String.format("\\u%04x", (int) c));
      }
      cells.add(member + "\":" + bytes(CellUtil.cloneValue(cell)));
    }
    out.println("{\"row\":" + bytes(key) + ",\"replace\":true,\"put\":{" + String.join(",", cells) + "}}");
  }

  /** A name that is not UTF-8 is written as HBase's shell writes it. */
  private static String name(byte[] bytes) {
    return Bytes.equals(Bytes.toBytes(Bytes.toString(bytes)), bytes) ? Bytes.toString(bytes) : Bytes.toStringBinary(bytes);
  }

  private void commit(String mark) throws InterruptedException {
    out.println(mark);
    out.flush();
    commits.acquire();
  }
}
