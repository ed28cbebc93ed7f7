package patterdale;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.replication.BaseReplicationEndpoint;
import org.apache.hadoop.hbase.replication.ReplicationPeerConfig;
import org.apache.hadoop.hbase.replication.WALEntryFilter;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.wal.WAL;
import org.apache.hadoop.hbase.wal.WALEdit;

/**
 * Runs in each region server, and tells the {@link Bridge} which rows have changed. HBase moves on in its log only
 * when the bridge answers that they are committed.
 */
public class Endpoint extends BaseReplicationEndpoint {
  static InetSocketAddress address(String hostAndPort) {
    int colon = hostAndPort.lastIndexOf(':');
    return new InetSocketAddress(hostAndPort.substring(0, colon), Integer.parseInt(hostAndPort.substring(colon + 1)));
  }

  @Override
  public UUID getPeerUUID() {
    return UUID.nameUUIDFromBytes(ctx.getPeerId().getBytes(StandardCharsets.UTF_8));
  }

  /** Every family counts, whatever its replication scope. */
  @Override
  protected WALEntryFilter getScopeWALEntryFilter() {
    return null;
  }

  @Override
  public boolean replicate(ReplicateContext batch) {
    Set<byte[]> rows = new TreeSet<>(Bytes.BYTES_COMPARATOR);
    for (WAL.Entry entry : batch.getEntries()) {
      for (Cell cell : entry.getEdit().getCells()) {
        if (!WALEdit.isMetaEditFamily(cell)) {
          rows.add(CellUtil.cloneRow(cell));
        }
      }
    }
    // HBase's own pauses between tries grow to minutes, so they are made here.
    while (!rows.isEmpty() && !deliver(rows)) {
      try {
        Thread.sleep(250);
      } catch (InterruptedException stopped) {
        Thread.currentThread().interrupt();
        return false;
      }
      if (!isRunning()) {
        return false;
      }
    }
    return true;
  }

  private boolean deliver(Set<byte[]> rows) {
    ReplicationPeerConfig peer = ctx.getReplicationPeer().getPeerConfig();
    try (Socket socket = new Socket()) {
      socket.connect(address(peer.getConfiguration().get("listen")), 10_000);
      socket.setSoTimeout(600_000);
      DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
      out.writeUTF(ctx.getPeerId());
      for (byte[] row : rows) {
        out.writeShort(row.length);
        out.write(row);
      }
      out.writeShort(0);
      out.flush();
      return socket.getInputStream().read() == Bridge.COMMITTED;
    } catch (IOException unreachable) {
      return false;
    }
  }

  @Override
  public void start() {
    startAsync();
  }

  @Override
  public void stop() {
    stopAsync();
  }

  @Override
  protected void doStart() {
    notifyStarted();
  }

  @Override
  protected void doStop() {
    notifyStopped();
  }
}
