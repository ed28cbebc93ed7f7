//! Each of Snowball's stemmers, on words that no other language's rules stem alike.

use crate::home::Home;

#[test]
fn each_snowball_stemmer_follows_the_rules_of_its_own_language() {
    // The stems are those that Snowball's own Python package gives.
    for (language, words, stems) in [
        ("Danish", "hundene kærlighedens bøgerne", "hund kær bøg"),
        ("Dutch", "lichamelijke mogelijkheden katten", "licham mogelijk kat"),
        ("English", "generously dying skies", "generous die sky"),
        ("Finnish", "taloissamme kirjastossa koirille", "talo kirjasto koir"),
        ("French", "continuellement chevaux nationalités", "continuel cheval national"),
        ("German", "häusern freundlichkeiten laufenden", "haus freundlich laufend"),
        ("Hungarian", "házakban könyveket városoknak", "ház könyv város"),
        ("Italian", "abbandonarlo velocemente amiche", "abbandon veloc amic"),
        ("Norwegian", "bilenes hemmeligheter jentene", "bil hemm jent"),
        ("Portuguese", "felicidades rapidamente correndo", "felic rapid corr"),
        ("Romanian", "copiilor frumoasele absolutamente", "cop frumoas absolutament"),
        ("Russian", "книгами красивейшая бегущих", "книг красив бегущ"),
        ("Spanish", "canciones rápidamente comiéndolo", "cancion rapid com"),
        ("Swedish", "flickornas kärleksfullt möjligheterna", "flick kärleksfull möj"),
        ("Turkish", "kitaplarımızdan evlerinde çocukların", "kitap ev çocuk"),
    ] {
        let home =
            Home::indexing(format!("a\t{words}\nb\tother\n"), &format!("-Dtermpipelines={language}SnowballStemmer"));
        let indexed = home.run(&format!("batchindexing --dry-run docs -Dtermpipelines={language}SnowballStemmer"));
        assert_eq!(indexed.lines().next().unwrap(), format!("a\t-\t{stems}\t{words}"), "{language}");
        for word in words.split(' ') {
            assert_eq!(home.matches(word, ""), "a", "queries must be stemmed as {language} too");
        }
    }
}
