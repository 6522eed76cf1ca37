// What a hijacked assistant could do here.

import { get } from './api.js';
import { el, page } from './dom.js';

const verdicts = { allow: 'freely', ask: 'if you approve', refuse: 'never' };
const parts = { read: 'It can read', send: 'It can send to', change: 'It can change', spend: 'It can spend' };

const drawItem = (item) => el('div', { class: item.wide ? 'row wide' : 'row' },
  el('div', {}, item.what, item.setting && el('small', {}, item.setting)),
  el('span', { class: 'badge ' + item.verdict }, verdicts[item.verdict]));

const drawSecret = (secret) => el('div', { class: 'row' }, el('div', {}, el('b', {}, secret.name), el('small', {}, secret.where),
  'A thief can ' + secret.thief + '.', el('small', {}, 'To rotate: ' + secret.rotate)));

export async function blast(main, signal) {
  const report = await get('blast-radius', signal);
  page(main, 'Blast radius', 'Suppose the assistant is hijacked. ' + report.summary,
    Object.entries(parts).map(([key, title]) => [el('h2', {}, title), el('div', { class: 'panel' }, report[key].map(drawItem))]),
    el('h2', {}, 'Secrets, which it never holds'), el('div', { class: 'panel' }, report.secrets.map(drawSecret)));
}
