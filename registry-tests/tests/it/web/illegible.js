// The body of a function that lists what cannot be read: text below WCAG's ratio of 4.5, and what is squeezed or cut off.

const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** The luminance of colours that are painted one over the other. */
function luminance(colours) {
  for (const colour of ["white", ...colours]) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  }
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => linear(part / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

const faults = [];
const width = document.documentElement.clientWidth;
if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
for (const element of document.querySelectorAll("body *")) {
  const text = [...element.childNodes].find((node) => node instanceof Text && node.data.trim())?.data;
  if (!text || !element.checkVisibility()) continue;
  const behind = [];
  for (let it = element; it; it = it.parentElement) behind.unshift(getComputedStyle(it).backgroundColor);
  const both = [luminance(behind), luminance([...behind, getComputedStyle(element).color])];
  const ratio = (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
  if (ratio < 4.5) faults.push(`${text}: a contrast of ${ratio.toFixed(2)}`);
  const { width: across, height } = element.getBoundingClientRect();
  if (across < 70 && height > 70 && element.localName !== "td") faults.push(`${text}: squeezed`);
  const box = element.closest("td, .card")?.getBoundingClientRect();
  const edge = Math.min(width, box?.right ?? width);
  if (!element.closest(".scrolls") && element.getBoundingClientRect().right > edge + 1) faults.push(`${text}: cut off`);
}
return faults;
