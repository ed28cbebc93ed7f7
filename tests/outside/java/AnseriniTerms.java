import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.anserini.analysis.AnalyzerUtils;
import java.nio.file.Files;
import java.nio.file.Path;

/** Prints the terms that Anserini makes of each line of a file, as a JSON string. */
public class AnseriniTerms {
    public static void main(String[] arguments) throws Exception {
        var json = new ObjectMapper().writer().with(JsonWriteFeature.ESCAPE_NON_ASCII);
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            System.out.println(json.writeValueAsString(String.join(" ", AnalyzerUtils.analyze(line))));
        }
    }
}
