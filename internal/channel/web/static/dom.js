// Building the page. Strings always become text nodes; only replyHTML takes markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), reporting(value));
    else if (value !== false && value != null) node.setAttribute(name, value === true ? '' : value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export function set(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const policy = window.trustedTypes?.createPolicy('reply', { createHTML: (html) => html });

// replyHTML shows a reply that the broker has rendered and made safe.
export function replyHTML(html) {
  const node = el('div', { class: 'reply' });
  node.innerHTML = policy ? policy.createHTML(html) : html;
  return node;
}

let toastTimer;

export function toast(text) {
  const node = set(document.getElementById('toast'), text);
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), 8000);
}

// reporting wraps a handler so that its failure is shown.
export const reporting = (handler) => async (...args) => {
  try {
    await handler(...args);
  } catch (error) {
    if (error.name !== 'AbortError' && !error.signedOut) toast(error.message);
  }
};

export const count = (n) => n.toLocaleString();
export const short = (n) => n.toLocaleString(undefined, { notation: 'compact', maximumFractionDigits: 1 });
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: 'medium' });
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: 'medium' });
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// page fills the main area with a titled page.
export const page = (main, title, about, ...content) =>
  set(main, el('div', { class: 'scroller' }, el('div', { class: 'page' }, el('h1', {}, title), el('p', {}, about), ...content)));
