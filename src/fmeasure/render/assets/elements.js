// Making elements and writing numbers. Text only ever enters the page as text nodes and attributes.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const isNumber = Number.isFinite;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

/** An HTML element. An attribute whose value is a function listens to the event of that name. */
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Some decimals, with a tie going to the even digit as in Python. Only halves of a power of 2 can tie. */
function fixed(value, digits) {
  const tied = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const odd = Math.floor(Math.abs(value) * 10 ** digits) % 2 === 1;
  const text = (tied && !odd ? value * (1 - 1e-15) : value).toFixed(digits);
  return digits ? text : text.replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A value as the library's tables show it: three digits, or more where those would round it to 0 or 1. */
function figure(value) {
  if (!isNumber(value)) return "n/a";
  const size = Math.abs(value);
  let digits = size >= 1000 ? 0 : 3 - (size >= 10) - (size >= 100);
  while (digits < 6 && [0, 1].includes(+size.toFixed(digits)) && size > 1e-6 && size < 1 - 1e-6) digits++;
  return fixed(value, digits);
}

/** A count, which is whole unless rows have weights. */
const amount = (value) => (Number.isInteger(value) ? fixed(value, 0) : figure(value));
