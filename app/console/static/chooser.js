// Picks a file or a folder on this computer, and puts its path into a text field.

import { ask, element, root } from "./requests.js";

const dialog = document.getElementById("chooser");
const part = (selector) => dialog.querySelector(selector);

/** Without endings, it picks a folder. */
export function choose(field, endings) {
  const pick = (path) => {
    field.value = path;
    dialog.close();
  };
  const buttons = (listing, name, act) =>
    listing[name].map(([text, path]) => Object.assign(element("button", name, text), { onclick: () => act(path) }));

  async function open(folder) {
    const listing = await ask(`${root}/browse?${new URLSearchParams({ folder, endings })}`);
    Object.assign(part(".error"), { hidden: !listing.error, textContent: listing.error });
    if (listing.error) return;
    part(".where code").textContent = listing.folder;
    part(".up").onclick = () => open(listing.parent);
    part(".this-folder").onclick = () => pick(listing.folder);
    part(".places").replaceChildren(...buttons(listing, "places", open));
    part(".entries").replaceChildren(...buttons(listing, "folders", open), ...buttons(listing, "files", pick));
  }

  part("h2").textContent = endings ? "Choose a file" : "Choose a folder";
  part(".this-folder").hidden = Boolean(endings);
  dialog.showModal();
  open(field.value);
}
