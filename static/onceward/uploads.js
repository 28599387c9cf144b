// Uploading to the library by button, drop or paste: one file at a time, so that order is kept.
"use strict";

function mediaUploads(root, { stored }) {
  const drop = root.querySelector(".media-drop");
  const chooser = drop.querySelector("input");
  const list = root.querySelector(".media-uploads");
  const waiting = new Set();
  let queue = Promise.resolve();

  function send(file, row, request) {
    const { uploadUrl, maxBytes } = drop.dataset;
    if (file.size > maxBytes) return { problem: `A file may be ${maxBytes / 1e9} GB at most.` };
    const note = row.querySelector(".media-note");
    const body = new FormData();
    body.append("file", file);
    request.open("POST", uploadUrl);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", document.querySelector("[name=csrfmiddlewaretoken]").value);
    request.upload.onprogress = ({ loaded, total }) => (row.querySelector("progress").value = loaded / total);
    request.upload.onload = () => (note.textContent = "Checking…");
    note.textContent = "";
    request.send(body);
    const causes = {
      0: "The connection broke. Try again.",
      200: "You have been logged out. Log in in another tab, and try again.",
      403: "You may not upload, or you have been logged out.",
      413: "The web server in front of Onceward refuses a file this large.",
    };
    return new Promise((resolve) => {
      request.onloadend = () =>
        resolve(request.response ?? { problem: causes[request.status] ?? `The server failed (${request.status}).` });
    });
  }

  function upload(file) {
    const row = root.querySelector("[data-part=upload]").content.firstElementChild.cloneNode(true);
    const request = new XMLHttpRequest();
    row.querySelector(".media-name").textContent = file.name;
    row.querySelector(".media-note").textContent = "Waiting";
    row.querySelector("button").onclick = () => {
      row.remove();
      request.abort();
    };
    list.append(row);
    waiting.add(row);
    queue = queue.then(async () => {
      const { asset, problem } = row.isConnected ? await send(file, row, request) : {};
      waiting.delete(row);
      if (asset) {
        row.remove();
        await stored(asset);
      } else {
        row.classList.add("refused");
        row.querySelector(".media-note").textContent = problem;
        row.querySelector("button").ariaLabel = "Dismiss";
      }
    });
  }

  const closed = () => drop.querySelector("button").matches(":disabled");
  function take(event, files) {
    if (!files.length || closed() || event.defaultPrevented) return;
    event.preventDefault();
    [...files].forEach(upload);
  }

  drop.querySelector("[data-act=upload]").onclick = () => chooser.click();
  chooser.onchange = () => {
    [...chooser.files].forEach(upload);
    chooser.value = "";
  };
  // Anywhere on the page: a drop that just missed would open the file, and lose the typing.
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files") || closed()) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  document.addEventListener("dragleave", () => drop.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    drop.classList.remove("over");
    take(event, event.dataTransfer.files);
  });
  document.addEventListener("paste", (event) => {
    // Word processors put a picture of the copied text beside the text.
    const typing = event.target.closest?.("input, textarea") && event.clipboardData.types.includes("text/plain");
    if (!typing) take(event, event.clipboardData.files);
  });
  addEventListener("beforeunload", (event) => waiting.size && event.preventDefault());
  root.closest("form")?.addEventListener("submit", (event) => {
    const [row] = waiting;
    if (!row) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    row.querySelector(".media-note").textContent = "Wait for this upload, or cancel it, before you save.";
    row.querySelector("button").focus();
  }, true);
}
