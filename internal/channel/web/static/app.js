// The shell: signing in, the side bar, and which page shows.

import { activity } from './activity.js';
import { get, signIn, signOut } from './api.js';
import { blast } from './blast.js';
import { chat } from './chat.js';
import { el, reporting, set, short } from './dom.js';
import { grants } from './grants.js';
import { jobs } from './jobs.js';
import { memory } from './memory.js';

const pages = {
  activity: ['Activity', activity], memory: ['Memory', memory], jobs: ['Jobs', jobs], grants: ['Grants', grants],
  blast: ['Blast radius', blast],
};
const byID = (id) => document.getElementById(id);
let leaving = new AbortController();

function lock(locked) {
  byID('app').hidden = locked;
  byID('locked').hidden = !locked;
}

function openMenu(open) {
  byID('menu').setAttribute('aria-expanded', open);
  byID('app').classList.toggle('open', open);
}

const link = (hash, ...label) => el('a', { href: hash, 'aria-current': hash === location.hash && 'page' }, label);

async function drawSide() {
  const [conversations, usage] = await Promise.all([get('conversations'), get('usage')]);
  const today = usage.days.at(-1).tokens;
  const focused = document.activeElement.closest('aside nav a')?.hash;
  set(byID('pages'), Object.entries(pages).map(([name, [title]]) => link('#' + name, title)));
  set(byID('conversations'), (conversations ?? []).map((c) => {
    const source = /^(telegram|api|ask|chat)-\d{8}-/.exec(c.name)?.[1].replace(/ask|chat/, 'terminal');
    return link('#chat/' + encodeURIComponent(c.name), el('span', {}, c.title || c.name), source && el('small', {}, source));
  }));
  set(byID('budget'), `${short(today)} of ${short(usage.budget)} tokens today`,
    el('meter', { value: today, max: usage.budget, high: usage.budget * 0.8, optimum: 0, 'aria-hidden': 'true' }));
  [...document.querySelectorAll('aside nav a')].find((a) => a.hash === focused)?.focus();
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [name, argument = ''] = location.hash.slice(1).split('/');
  if (name === 'signin') {
    history.replaceState(null, '', '#chat');
    await signIn(argument).catch(() => {}); // a used link is no matter if there is a session already
    return route();
  }
  await drawSide();
  if (signal.aborted) return;
  lock(false);
  openMenu(false);
  const [title, draw] = Object.hasOwn(pages, name) ? pages[name] : ['', chat];
  document.title = title ? title + ' · Wintermute' : 'Wintermute';
  await draw(set(byID('main')), signal, decodeURIComponent(argument));
}

byID('menu').addEventListener('click', () => openMenu(!byID('app').classList.contains('open')));
byID('side').addEventListener('click', (event) => event.target.closest('a') && openMenu(false));
byID('signout').addEventListener('click', reporting(signOut));
window.addEventListener('keydown', (event) => event.key === 'Escape' && openMenu(false));
window.addEventListener('hashchange', reporting(route));
window.addEventListener('turnended', reporting(drawSide));
window.addEventListener('signedout', () => {
  leaving.abort();
  set(byID('main'));
  lock(true);
});
reporting(route)();
