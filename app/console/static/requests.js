const GONE = "The console has closed. A running session carries on. Start the console again to follow it.";

export const root = document.body.dataset.root;

/** The server's answer. A failure of any kind comes back as its `error`. */
export async function ask(url, options = {}) {
  try {
    const response = await fetch(url, { ...options, headers: { Accept: "application/json" } });
    return await response.json();
  } catch {
    return { error: GONE };
  }
}

export function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}
