// What the assistant remembers.

import { call, get, post } from './api.js';
import { day, el, page, set } from './dom.js';

function drawMemory(memory) {
  const row = el('div', { class: 'row' });
  const replace = (text) => row.replaceWith(drawMemory({ ...memory, text, standing: text }));
  const kept = (action) => post(`kept/memory:${memory.id}/${action}`);
  function edit() {
    const input = el('input', { type: 'text', value: memory.text, 'aria-label': 'Memory' });
    set(row, el('form', {
      class: 'filters',
      onsubmit: async (event) => {
        event.preventDefault();
        await call('PUT', 'memories/' + memory.id, { body: { text: input.value } });
        replace(input.value);
      },
    }, input, el('button', { class: 'primary' }, 'Save as my words'),
    el('button', { type: 'button', onclick: () => row.replaceWith(drawMemory(memory)) }, 'Cancel')));
    input.focus();
  }
  const own = memory.standing === memory.text;
  const loads = own ? 'Always loaded' : memory.standing ? `Always loaded as “${memory.standing}”` : 'Only when recalled';
  return set(row, el('div', {}, memory.text, el('small', {}, `${day(memory.created)} · ${loads}`)), el('div', { class: 'buttons' },
    !own && el('button', { onclick: () => kept('confirm').then(() => replace(memory.text)) }, 'Always load'),
    el('button', { onclick: edit }, 'Edit'),
    el('button', { onclick: () => kept('undo').then(() => row.remove()) }, 'Forget')));
}

export async function memory(main, signal) {
  const list = el('div', { class: 'panel' });
  const note = el('p', { class: 'note', role: 'status' });
  const query = el('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search', onchange: () => load(0) });
  const more = el('button', { hidden: true, onclick: () => load(last) }, 'Older');
  let last = 0;
  async function load(before) {
    const found = await get('memories?' + new URLSearchParams({ q: query.value.trim(), before }), signal);
    const items = found.items ?? [];
    if (!before) set(list, !items.length && el('p', { class: 'empty' }, 'Nothing here. Say “remember that …” in a conversation.'));
    list.append(...items.map(drawMemory));
    set(note, found.degraded);
    [last, more.hidden] = [items.at(-1)?.id, !found.more];
  }
  page(main, 'Memory', 'Only your own words load into every conversation. The rest comes back when the assistant looks for it.',
    el('div', { class: 'filters' }, query), note, list, more);
  await load(0);
}
