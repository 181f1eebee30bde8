// A service worker that adds the session to the console's own requests for pages, where a cookie would also go to other ports.

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

async function withSession(request) {
  const token = await (await caches.match("/console/session"))?.text();
  if (!token) return fetch(request);
  const headers = new Headers(request.headers);
  headers.set("Authorization", `Bearer ${token}`);
  return fetch(request.url, { headers, redirect: request.redirect });
}

addEventListener("fetch", (event) => {
  const { method, url, destination, referrer } = event.request;
  const isPage = method === "GET" && url.startsWith(registration.scope) && ["document", ""].includes(destination);
  // The server cannot tell who asked for what is sent from here, and another site may only link to a page.
  const foreignDownload = new URL(url).pathname === "/console/export" && !referrer.startsWith(registration.scope);
  if (isPage && !foreignDownload) event.respondWith(withSession(event.request));
});
