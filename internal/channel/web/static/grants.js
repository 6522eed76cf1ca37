// The hosts that are fetched without asking.

import { call, get } from './api.js';
import { day, el, page } from './dom.js';

export async function grants(main, signal) {
  const { standing, configured } = await get('grants', signal);
  const row = (host, note, action) => el('div', { class: 'row' }, el('div', {}, el('b', {}, host), el('small', {}, note)), action);
  const revoke = (host) => el('button', {
    'aria-label': 'Revoke ' + host,
    onclick: async () => {
      await call('DELETE', 'grants/' + encodeURIComponent(host));
      await grants(main, signal);
    },
  }, 'Revoke');
  const rows = [
    ...(standing ?? []).map((g) => row(g.host, 'You allowed it on ' + day(g.created), revoke(g.host))),
    ...(configured ?? []).map((host) => row(host === '*' ? 'Every public host' : host, 'Set by web.allow in config.toml')),
  ];
  page(main, 'Grants', 'These hosts are fetched without asking, so each could be sent anything that the assistant knows.',
    el('div', { class: 'panel' }, rows.length ? rows : el('p', { class: 'empty' }, 'No standing grants. You are asked about each URL that you did not type.')));
}
