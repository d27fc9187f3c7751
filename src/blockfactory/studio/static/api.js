// The server's routes. A refusal becomes an error with its message, and for a recipe its line.

export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;
export const get = (path, query, signal) => answer(address(path, query), { signal });

export function post(path, body = {}, signal) {
  const headers = { "Content-Type": "application/json" };
  return answer(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body), signal });
}

async function answer(url, options) {
  const value = await (await fetched(url, options)).json();
  options.signal?.throwIfAborted();
  return value;
}

export async function fetched(url, options) {
  const response = await fetch(url, options).catch(() => {
    options?.signal?.throwIfAborted();
    throw new Error("The studio does not answer. Start it again with `blockfactory studio`.");
  });
  if (response.ok) return response;
  const { error, ...more } = await response.json().catch(() => ({ error: "The studio failed; its terminal has the cause." }));
  options?.signal?.throwIfAborted();
  throw Object.assign(new Error(error), more);
}

/** Gives a function that returns a signal for a new request, and aborts the one before, whose answer would be stale. */
export function newest() {
  let controller;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}

export const isAborted = (error) => error?.name === "AbortError";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` once at a time. Calls that come meanwhile are answered by one more run. */
export function oneAtATime(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}
