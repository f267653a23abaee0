import { plainText } from "../runtime/report/truncate.js";

/** File names and contents are a script's, and must not reach the terminal as escapes. */
export const print = (text: string): void => console.log(plainText(text));
