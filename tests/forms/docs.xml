<?xml version="1.0"?>
<articles>
  <about>Not a record</about>
  <article id="d1"><title>Red fish</title><text>caf&#233; &amp; boats, <![CDATA[<"quoted">]]></text></article>
  <!-- <article id="gone"><text>no</text></article> -->
  <article><id>d2</id><title/><text>東京 river</text></article>
  <article id="d3"><title>Hill</title><text>two
lines</text></article>
</articles>
