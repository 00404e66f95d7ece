// Zooming and dragging the pictures on a stage.

const MOST = 12;

/** Returns a function that fits the pictures to the stage again. */
export function zoomable(stage) {
  const layers = stage.querySelector(".layers");
  let [scale, x, y] = [1, 0, 0];

  function place() {
    x = Math.min(0, Math.max(x, stage.clientWidth * (1 - scale)));
    y = Math.min(0, Math.max(y, stage.clientHeight * (1 - scale)));
    layers.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    stage.classList.toggle("zoomed", scale > 1);
  }

  /** The point that is given stays where it is. */
  function zoom(factor, across = stage.clientWidth / 2, down = stage.clientHeight / 2) {
    const change = Math.min(MOST, Math.max(1, scale * factor)) / scale;
    [scale, x, y] = [scale * change, across - (across - x) * change, down - (down - y) * change];
    place();
  }

  for (const button of stage.querySelectorAll("[data-zoom]")) {
    button.onclick = () => zoom({ in: 1.6, out: 1 / 1.6, fit: 0 }[button.dataset.zoom]);
  }
  stage.onwheel = (event) => {
    // A fitted picture lets the page scroll down past it.
    if (scale === 1 && event.deltaY > 0) return;
    event.preventDefault();
    const { left, top } = stage.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  };
  stage.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    [x, y] = [x + event.movementX, y + event.movementY];
    place();
  };
  return () => zoom(0);
}
