// The API client. The token is kept in sessionStorage and not in a cookie, so that the browser
// never attaches it to a request from another page.

export const storeToken = (token) => sessionStorage.setItem("token", token);

export const hasToken = () => sessionStorage.getItem("token") !== null;

async function sendRequest(url, options, timeoutMs) {
  const headers = { ...options.headers };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  let response;
  try {
    response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) });
  } catch {
    throw new Error("This instance is unreachable");
  }
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  throw Object.assign(new Error(body.error ?? `The response had status ${response.status}`), {
    status: response.status,
  });
}

export const getJson = (path, query = {}) =>
  sendRequest(`api/${path}?${new URLSearchParams(query)}`, {}, 8000);

export const postJson = (path, body) =>
  sendRequest(
    `api/${path}`,
    {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...body, by: "the console" }),
    },
    90_000,
  );
