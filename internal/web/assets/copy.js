// Copy and the mail link take the text to send as it is now, with any edits.
addEventListener("click", async ({ target }) => {
  const text = document.getElementById("message")?.value;
  if (target.id === "mail") target.href = target.href.replace(/&body=.*/, "&body=" + encodeURIComponent(text));
  if (target.id !== "copy") return;
  await navigator.clipboard.writeText(text);
  target.textContent = "Copied";
});
