// A button that was pressed shows that it is working, and a double click counts once.
const patience = 10_000; // after this a form can be sent again, in case its sending was stopped
let sent = { form: null, at: 0 };

export const sending = () => Date.now() < sent.at + patience;

// The second click may fall on the next page, where another button has taken the place.
addEventListener("click", event => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});

addEventListener("submit", event => {
  const offline = document.getElementById("offline")?.hidden === false;
  if (offline || sending() && sent.form === event.target) {
    event.preventDefault();
    return;
  }
  sent = { form: event.target, at: Date.now() };
  event.submitter?.setAttribute("aria-busy", "true");
});

function rest() {
  sent = { form: null, at: 0 };
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
}
addEventListener("pageshow", event => event.persisted && rest());
addEventListener("popstate", rest); // a form that leads to where the page already is loads nothing
globalThis.navigation?.addEventListener("navigateerror", rest);
