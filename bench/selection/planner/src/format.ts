export const CURRENCY = "EUR";

export function money(amount: number): string {
  return `${amount.toFixed(2)} ${CURRENCY}`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
