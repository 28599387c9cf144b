// The admin's autocomplete gives its search box no name of its own.
django.jQuery(() => {
  document.querySelector(".select2-search__field")?.setAttribute("aria-label", "Find a release");
});
