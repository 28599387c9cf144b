// A file that is chosen, or dropped anywhere on the page, goes straight to its preview.
{
  const form = document.querySelector(".sheet-drop");
  const chooser = form.elements.file;
  const send = () => chooser.files.length && form.requestSubmit();
  chooser.addEventListener("change", send);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    chooser.files = event.dataTransfer.files;
    send();
  });
  const button = form.querySelector("button");
  form.addEventListener("submit", () => (button.textContent = "Reading…"));
  addEventListener("pageshow", () => (button.textContent = "Preview"));
}
