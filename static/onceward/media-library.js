// The library's page: after each upload, show the newest files without leaving it.
"use strict";

mediaUploads(document.getElementById("uploader"), {
  async stored(asset) {
    document.querySelector("#uploader [role=status]").textContent = `Added ${asset.name}.`;
    const page = await fetch(location.pathname).then((reply) => reply.text(), () => "");
    const library = new DOMParser().parseFromString(page, "text/html").getElementById("library");
    if (!library) return;
    document.getElementById("library").replaceWith(library);
    history.replaceState(null, "", location.pathname);
  },
});
