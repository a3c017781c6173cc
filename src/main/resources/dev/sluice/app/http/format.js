// Formats numbers, durations, timestamps and messages for display.

const INTEGER_FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT_FORMAT = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export const formatInteger = (number) => INTEGER_FORMAT.format(number);

export const formatCompact = (number) => COMPACT_FORMAT.format(number);

export const formatCount = (number, noun) =>
  `${formatInteger(number)} ${noun}${number === 1 ? "" : "s"}`;

export function formatRate(perSecond) {
  if (perSecond == null) return "–";
  return `${perSecond > 0 && perSecond < 10 ? perSecond.toFixed(1) : formatInteger(perSecond)}/s`;
}

export function formatBytes(number) {
  const unitIndex = number < 1000 ? 0 : Math.min(4, Math.floor(Math.log10(number) / 3));
  return `${(number / 1000 ** unitIndex).toFixed(unitIndex ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][unitIndex]}`;
}

/** Formats a duration in its two largest units, such as `3 h 20 min`. */
export function formatDuration(millis) {
  const seconds = Math.floor(millis / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${formatInteger(Math.floor(hours / 24))} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  if (minutes) return `${minutes} min ${seconds % 60} s`;
  return `${(millis / 1000).toFixed(seconds < 10 ? 1 : 0)} s`;
}

export const formatTime = (millis) => new Date(millis).toLocaleTimeString("en-GB");

export const formatDateTime = (millis) =>
  new Date(millis).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export const formatSentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
