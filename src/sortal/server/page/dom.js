// Labels, column names and texts are users' own, so they only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}
