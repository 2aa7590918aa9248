// @ts-check
// Talks to smm. The session is in sessionStorage, which no other site or port can read.

/**
 * @typedef {object} Summary Times are milliseconds on the server's clock, or 0.
 * @property {string} path
 * @property {string} label
 * @property {string} source Where it listens or polls.
 * @property {boolean} isInbox
 * @property {number} inboxFiles
 * @property {"well" | "look" | "broken"} health
 * @property {string} status
 * @property {string} problem
 * @property {boolean} paused
 * @property {boolean} lowDisk
 * @property {number} waiting
 * @property {number} accepted
 * @property {number} rejected
 * @property {number} heldFiles
 * @property {number} rejectedFiles
 * @property {number} oldest
 * @property {number} lastSuccess
 * @property {number} nextRetry
 */

/**
 * @typedef {object} Hit
 * @property {string} path
 * @property {string} bookmark Empty while it waits.
 * @property {number} time
 * @property {string} file
 * @property {string} controlId
 * @property {string} patient
 * @property {string} destination
 * @property {"waiting" | "accepted" | "rejected" | "unknown"} fate
 * @property {boolean} isHandedOver It waits only for its outcome.
 * @property {string} reason
 * @property {boolean} keptBack A repeat, or dropped by a route.
 * @property {number} tries
 * @property {number} copies That a route made of it.
 * @property {number} depth 0 where it entered; its copies follow, one deeper.
 */

/** @typedef {{nodes: Node[], refresh?: () => Promise<void>}} View */

const SESSION = "session";

export const isSignedIn = () => sessionStorage.getItem(SESSION) !== null;

function endSession() {
  sessionStorage.removeItem(SESSION);
  dispatchEvent(new Event("signedout"));
}

/** @param {string} url @param {RequestInit} options @param {string | null} secret */
async function request(url, options, secret = sessionStorage.getItem(SESSION)) {
  const headers = { Authorization: `Bearer ${secret}` };
  const reply = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("smm does not answer.");
  });
  if (reply.ok) return reply;
  if (reply.headers.has("WWW-Authenticate") && secret === sessionStorage.getItem(SESSION))
    endSession();
  throw new Error((await reply.text()).trim());
}

/** @param {string} name @param {Record<string, string>} parameters */
export const get = async (name, parameters = {}) =>
  (await request(`api/${name}?${new URLSearchParams(parameters)}`, {})).json();

/** @param {string} name @param {Record<string, string>} parameters */
export const post = async (name, parameters) =>
  (await request(`api/${name}`, { method: "POST", body: new URLSearchParams(parameters) })).json();

/** @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not the token.");
  const reply = await request("api/login", { method: "POST" }, token);
  sessionStorage.setItem(SESSION, (await reply.text()).trim());
}

export async function signOut() {
  await request("api/logout", { method: "POST" }).catch(() => {});
  endSession();
}

/** @param {unknown} error */
export const sentenceOf = (error) => (error instanceof Error ? error.message : String(error));
