import { choose } from "./chooser.js";
import { send } from "./forms.js";
import { follow } from "./live.js";
import { ask, element, root } from "./requests.js";

const byId = (id) => document.getElementById(id);

document.addEventListener("submit", send);
document.addEventListener("click", ({ target }) => {
  const action = target.dataset;
  if (action.open) byId(action.open).showModal();
  if (action.choose) choose(byId(action.choose), action.endings);
  if ("close" in action) target.closest("dialog").close();
  if (action.copy) navigator.clipboard.writeText(byId(action.copy).textContent).then(() => (target.textContent = "Copied"));
  if ("print" in action) print();
});

whenChosen("protocol", async (select) => {
  const protocol = select.value;
  if (byId("preview")) byId("preview").elements.protocol.value = protocol;
  const summary = await ask(`${root}/protocols/summary?${new URLSearchParams({ protocol })}`);
  const lines = summary.error ? [element("li", "error", summary.error)] : summary.lines.map((line) => element("li", "", line));
  if (protocol === select.value) byId("protocol-summary").replaceChildren(...lines);
});

whenChosen("tracker", (select) => {
  const { example } = select.selectedOptions[0].dataset;
  byId("address").hidden = !example;
  byId("address").control.placeholder = example;
});

follow();

/** Acts now and at each change, on a page that has this list. */
function whenChosen(id, act) {
  const select = byId(id);
  if (!select) return;
  select.addEventListener("change", () => act(select));
  act(select);
}
