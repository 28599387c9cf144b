// The bar's menus close on Escape, and when the pointer or the focus goes elsewhere.
{
  const openMenus = () => document.querySelectorAll("#header .menu[open]");
  for (const type of ["click", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      for (const menu of openMenus()) menu.open = menu.contains(target);
    });
  }
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });
}
