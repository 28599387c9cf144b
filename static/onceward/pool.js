// The admin's autocomplete gives its search box no name of its own.
addEventListener("load", () => {
  document.querySelector(".select2-search__field")?.setAttribute("aria-label", "Find a release");
});
