// Back can bring a page back as it was left, with the form already changed for the next search.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const form of document.forms) form.reset();
});
