// Reloads the page when one of its scripts or styles has not arrived, since a browser never asks for those again.
// It imports nothing and is no module, so that it runs first and alone.
{
  let rescuing = false;
  const reloadWhenReachable = () => {
    const attempt = () =>
      fetch(location.pathname, { cache: "no-store" }).then(
        ({ ok }) => (ok ? location.reload() : reloadWhenReachable()),
        reloadWhenReachable,
      );
    setTimeout(attempt, 2000 + Math.random() * 4000);
  };
  addEventListener(
    "error",
    ({ target }) => {
      if (rescuing || !(target instanceof Element) || !target.matches("script, link[rel=stylesheet]")) return;
      rescuing = true;
      reloadWhenReachable();
      const note = document.getElementById("starting");
      if (note) note.textContent = "The page could not be loaded. Trying again… 页面加载失败，正在重试…";
    },
    true,
  );
}
