import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.kitesdk.morphline.api.Command;
import org.kitesdk.morphline.api.MorphlineContext;
import org.kitesdk.morphline.api.Record;
import org.kitesdk.morphline.base.Compiler;

/**
 * Runs Kite's own commands. Each line of the file given is a morphline's file and a value for the field `v_ss`, in base64.
 * Each line printed has the records that come out, if any. Each is its fields as `name=value` in base64, and a semicolon.
 */
public class Kite {
    static class Last implements Command {
        final StringBuilder records = new StringBuilder();

        public void notify(Record notification) {}

        public Command getParent() {
            return null;
        }

        public boolean process(Record result) {
            records.append(describe(result));
            return true;
        }
    }

    static String describe(Record record) {
        List<String> fields = new ArrayList<>();
        for (var field : record.getFields().entries()) {
            if (!field.getKey().startsWith("_attachment")) {
                byte[] bytes = (field.getKey() + "=" + field.getValue()).getBytes(StandardCharsets.UTF_8);
                fields.add(Base64.getEncoder().encodeToString(bytes));
            }
        }
        return String.join(" ", fields) + ";";
    }

    static String outcome(Command morphline, Last last, String value) {
        Record record = new Record();
        record.put("v_ss", value);
        return morphline.process(record) ? last.records.toString() : "";
    }

    public static void main(String[] arguments) throws Exception {
        MorphlineContext context = new MorphlineContext.Builder().build();
        for (String line : Files.readAllLines(new File(arguments[0]).toPath())) {
            String[] words = line.split(" ", -1);
            String value = new String(Base64.getDecoder().decode(words[1]), StandardCharsets.UTF_8);
            Last last = new Last();
            try {
                // It is compiled anew for each value, since a date format remembers the last zone that it read.
                Command morphline = new Compiler().compile(new File(words[0]), null, context, last);
                System.out.println(outcome(morphline, last, value));
            } catch (RuntimeException refusal) {
                System.out.println();
            }
        }
    }
}
