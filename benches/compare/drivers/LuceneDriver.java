import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.en.PorterStemFilter;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.apache.lucene.analysis.util.CharTokenizer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.search.similarities.BM25Similarity;
import org.apache.lucene.store.FSDirectory;
import org.apache.lucene.util.BytesRef;
import org.apache.lucene.util.Version;

/** Lucene as a benchmark peer. peers.py describes the commands and what they print. */
public final class LuceneDriver {
  private static final int INDEXING_THREADS = 2;
  private static final String TEXT = "text";
  private static final String DOCNO = "docno";

  private record Hit(String docno, float score) {}

  private final Analyzer analyzer;
  private final LeafReader segment;
  private final IndexSearcher searcher;

  private LuceneDriver(Path dir, Analyzer analyzer) throws IOException {
    DirectoryReader reader = DirectoryReader.open(FSDirectory.open(dir));
    if (reader.leaves().size() != 1) throw new IOException("merge the index first");
    this.analyzer = analyzer;
    segment = reader.leaves().get(0).reader();
    searcher = new IndexSearcher(reader);
    searcher.setSimilarity(new BM25Similarity(1.2f, 0.75f));
    searcher.setQueryCache(null);
  }

  private static Analyzer analyzer(String stopwords) throws IOException {
    CharArraySet stops = new CharArraySet(Files.readAllLines(Path.of(stopwords)), false);
    return new Analyzer() {
      @Override
      protected TokenStreamComponents createComponents(String field) {
        Tokenizer source = CharTokenizer.fromTokenCharPredicate(Character::isLetterOrDigit);
        return new TokenStreamComponents(
            source, new PorterStemFilter(new StopFilter(new LowerCaseFilter(source), stops)));
      }
    };
  }

  private static IndexWriter writer(Path dir, Analyzer analyzer) throws IOException {
    IndexWriterConfig config = new IndexWriterConfig(analyzer);
    config.setRAMBufferSizeMB(2048).setUseCompoundFile(false);
    config.getMergePolicy().setNoCFSRatio(0);
    return new IndexWriter(FSDirectory.open(dir), config);
  }

  private static Void addFile(IndexWriter writer, String file) throws IOException {
    FieldType type = new FieldType();
    type.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    Field docno = new BinaryDocValuesField(DOCNO, new BytesRef());
    Field text = new Field(TEXT, "", type);
    List<Field> document = List.of(docno, text);
    try (BufferedReader in = Files.newBufferedReader(Path.of(file))) {
      for (String line; (line = in.readLine()) != null; ) {
        int tab = line.indexOf('\t');
        docno.setBytesValue(line.substring(0, tab).getBytes(StandardCharsets.UTF_8));
        text.setStringValue(line.substring(tab + 1));
        writer.addDocument(document);
      }
    }
    return null;
  }

  private static void index(Path dir, Analyzer analyzer, List<String> files) throws Exception {
    try (IndexWriter writer = writer(dir, analyzer);
        ExecutorService pool = Executors.newFixedThreadPool(INDEXING_THREADS)) {
      List<Callable<Void>> jobs =
          files.stream().<Callable<Void>>map(file -> () -> addFile(writer, file)).toList();
      for (Future<Void> job : pool.invokeAll(jobs)) job.get();
    }
  }

  private static void merge(Path dir) throws IOException {
    try (IndexWriter writer = writer(dir, null)) {
      writer.forceMerge(1);
    }
  }

  private static void stats(Path dir, String field) throws IOException {
    try (DirectoryReader reader = DirectoryReader.open(FSDirectory.open(dir))) {
      System.out.println("postings\t" + reader.getSumDocFreq(field));
      System.out.println("lucene\t" + Version.LATEST);
    }
  }

  private Query parse(String query) throws IOException {
    Map<String, Integer> counts = new HashMap<>();
    try (TokenStream tokens = analyzer.tokenStream(TEXT, query)) {
      CharTermAttribute term = tokens.addAttribute(CharTermAttribute.class);
      tokens.reset();
      while (tokens.incrementToken()) counts.merge(term.toString(), 1, Integer::sum);
      tokens.end();
    }
    BooleanQuery.Builder any = new BooleanQuery.Builder();
    counts.forEach(
        (term, count) ->
            any.add(
                new BoostQuery(new TermQuery(new Term(TEXT, term)), count),
                BooleanClause.Occur.SHOULD));
    return any.build();
  }

  private Hit[] search(String query, int depth) throws IOException {
    // Counting no more hits than the depth lets pruning start as early as it can.
    ScoreDoc[] top =
        searcher.search(parse(query), new TopScoreDocCollectorManager(depth, depth)).scoreDocs;
    // Doc values only go forwards, so resolve docnos in document order.
    long[] order = new long[top.length];
    Arrays.setAll(order, rank -> (long) top[rank].doc << 32 | rank);
    Arrays.sort(order);
    BinaryDocValues docnos = segment.getBinaryDocValues(DOCNO);
    Hit[] hits = new Hit[top.length];
    for (long entry : order) {
      int rank = (int) entry;
      docnos.advanceExact(top[rank].doc);
      hits[rank] = new Hit(docnos.binaryValue().utf8ToString(), top[rank].score);
    }
    return hits;
  }

  private static List<String[]> queries(String file) throws IOException {
    return Files.readAllLines(Path.of(file)).stream().map(line -> line.split("\t", 2)).toList();
  }

  private void time(List<String[]> queries, int depth, int passes) throws IOException {
    var threads = ManagementFactory.getThreadMXBean();
    for (int pass = 0; pass < passes; pass++) {
      long wall = System.nanoTime();
      long cpu = threads.getCurrentThreadCpuTime();
      long hits = 0;
      for (String[] query : queries) hits += search(query[1], depth).length;
      wall = System.nanoTime() - wall;
      cpu = threads.getCurrentThreadCpuTime() - cpu;
      System.out.println("pass\t" + wall / 1e9 + "\t" + cpu / 1e9 + "\t" + hits);
    }
  }

  private void batch(List<String[]> queries, int depth, Path run) throws IOException {
    try (Writer out = Files.newBufferedWriter(run)) {
      for (String[] query : queries) {
        int rank = 0;
        for (Hit hit : search(query[1], depth)) {
          out.write(query[0] + " Q0 " + hit.docno + " " + rank++ + " " + hit.score + " lucene\n");
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    Path dir = Path.of(args[1]);
    switch (args[0]) {
      case "index" -> index(dir, analyzer(args[2]), List.of(args).subList(3, args.length));
      case "merge" -> merge(dir);
      case "stats" -> stats(dir, args.length > 2 ? args[2] : TEXT);
      case "time" ->
          new LuceneDriver(dir, analyzer(args[2]))
              .time(queries(args[3]), Integer.parseInt(args[4]), Integer.parseInt(args[5]));
      case "batch" ->
          new LuceneDriver(dir, analyzer(args[2]))
              .batch(queries(args[3]), Integer.parseInt(args[4]), Path.of(args[5]));
      default -> throw new IllegalArgumentException("usage: see peers.py");
    }
  }
}
