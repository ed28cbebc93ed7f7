package patterdale;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.MultiVersionConcurrencyControl;
import org.apache.hadoop.hbase.regionserver.OnlineRegions;
import org.apache.hadoop.hbase.replication.BaseReplicationEndpoint;
import org.apache.hadoop.hbase.replication.WALEntryFilter;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.wal.WAL;
import org.apache.hadoop.hbase.wal.WALEdit;
import org.apache.hadoop.hbase.wal.WALKey;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs in each region server, and tells the {@link Bridge} which rows have changed. HBase moves on in its log only
 * when the bridge answers that they are committed.
 */
public class Endpoint extends BaseReplicationEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(Endpoint.class);
  private static final long RETRY_MILLIS = 250;
  private static final long WARNING_NANOS = TimeUnit.MINUTES.toNanos(1);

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
    try {
      return rows.isEmpty() || awaitVisible(batch.getEntries()) && deliver(rows);
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** A change is in the log before it can be read, and the bridge must not read its row until then. */
  private boolean awaitVisible(List<WAL.Entry> entries) throws InterruptedException {
    for (WAL.Entry entry : entries) {
      while (!isVisible(entry.getKey())) {
        if (!isRunning()) {
          return false;
        }
        Thread.sleep(1);
      }
    }
    return true;
  }

  private boolean isVisible(WALKey change) {
    // The region server is what an endpoint is given to abort.
    OnlineRegions server = (OnlineRegions) ctx.getAbortable();
    HRegion region = (HRegion) server.getRegion(Bytes.toString(change.getEncodedRegionName()));
    if (region == null) {
      // A region that has left this server opens elsewhere with all of its changes.
      return true;
    }
    MultiVersionConcurrencyControl versions = region.getMVCC();
    return versions.getReadPoint() >= Math.min(change.getSequenceId(), versions.getWritePoint());
  }

  /** HBase's own pauses between tries grow to minutes, so they are made here. */
  private boolean deliver(Set<byte[]> rows) throws InterruptedException {
    long nextWarning = System.nanoTime();
    for (int failures = 0; isRunning(); failures++) {
      String listen = ctx.getReplicationPeer().getPeerConfig().getConfiguration().get("listen");
      try {
        send(rows, listen);
        if (failures > 0) {
          LOG.info("Peer {} has reached its feed at {} again", ctx.getPeerId(), listen);
        }
        return true;
      } catch (IOException failure) {
        if (System.nanoTime() - nextWarning >= 0) {
          LOG.warn("Peer {} cannot deliver changes to its feed at {} ({}). They wait in the log; run `patterdale feed`, "
              + "or give the indexer a listen address that this server can reach", ctx.getPeerId(), listen, failure.toString());
          nextWarning = System.nanoTime() + WARNING_NANOS;
        }
      }
      Thread.sleep(RETRY_MILLIS);
    }
    return false;
  }

  private void send(Set<byte[]> rows, String listen) throws IOException {
    try (Socket socket = new Socket()) {
      socket.connect(address(listen), 10_000);
      socket.setSoTimeout(600_000);
      DataOutputStream out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
      out.writeUTF(ctx.getPeerId());
      for (byte[] row : rows) {
        out.writeShort(row.length);
        out.write(row);
      }
      out.writeShort(0);
      out.flush();
      if (socket.getInputStream().read() != Bridge.COMMITTED) {
        throw new IOException("what listens there did not commit them");
      }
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
