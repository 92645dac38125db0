// Takes a browser that is still signed in back to the page. live.js keeps the secret path in
// localStorage, which, unlike a cookie, no other port can read.
const base = localStorage.getItem("base");
if (/^\/\w+$/.test(base)) {
  document.documentElement.hidden = true;
  const answer = await fetch(base + "/revision").catch(() => null);
  if (answer?.ok) {
    location.replace(base + "/");
  } else {
    if (answer?.status === 401) localStorage.removeItem("base");
    document.documentElement.hidden = false;
  }
}
