// Preferences that outlive a launch. Each has another port, which only cookies disregard.

const YEAR = 365 * 24 * 3600;

export const recall = (name) => document.cookie.match(new RegExp(`(?:^|; )hilad-${name}=([^;]*)`))?.[1];

export function remember(name, value) {
  document.cookie = `hilad-${name}=${value}; max-age=${YEAR}; samesite=strict`;
}
