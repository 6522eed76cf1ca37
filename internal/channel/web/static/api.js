// Talking to the daemon.

const key = 'wintermute.session';

export async function request(method, path, { body, signal } = {}) {
  const response = await fetch('ui/' + path, {
    method,
    signal,
    headers: { Authorization: 'Bearer ' + localStorage.getItem(key) },
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  const error = new Error((await response.text()).trim());
  error.signedOut = response.status === 401;
  if (error.signedOut) window.dispatchEvent(new Event('signedout'));
  throw error;
}

export const call = async (...args) => (await request(...args)).json();
export const get = (path, signal) => call('GET', path, { signal });
export const post = (path, body = {}) => call('POST', path, { body });

export async function signIn(code) {
  localStorage.setItem(key, (await post('session', { code })).session);
}

export async function signOut() {
  await call('DELETE', 'session');
  localStorage.removeItem(key);
  window.dispatchEvent(new Event('signedout'));
}
