// The box for typing both sides of a conversation. It writes only to one of its own, never to somebody's real one.

import { post } from "./api.js";
import { $ } from "./dom.js";

const SAMPLE_PAUSE_MS = 450;

const freshSuffix = () => crypto.getRandomValues(new Uint16Array(1))[0].toString(16).padStart(4, "0");

export class Composer {
  #form = $("#composer");
  #sending = Promise.resolve();

  /** `onSend` is given the id of the conversation to show, and `onError` whatever kept a message from the server. */
  constructor({ onSend, onError }) {
    Object.assign(this, { onSend, onError });
    const { text } = this.#form.elements;
    this.restart();
    $("fieldset", this.#form).onchange = () => this.#prompt();
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#say({ passesTurn: true });
    };
    text.onkeydown = (event) => {
      if (event.key !== "Enter" || !event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#say({ passesTurn: false });
    };
    $("#end").onclick = () => this.#send({ conversation_id: this.id, text: "", final: true });
  }

  restart() {
    this.id = `typed-${freshSuffix()}${freshSuffix()}`;
    this.#form.reset();
    this.#prompt();
  }

  async playSamples() {
    const [messages, suffix] = [await (await fetch("console/samples.json")).json(), freshSuffix()];
    this.onSend(`${messages[0].conversation_id}-${suffix}`);
    for (const message of messages) {
      if (!(await this.#send({ ...message, conversation_id: `${message.conversation_id}-${suffix}` }))) return;
      await new Promise((resolve) => setTimeout(resolve, SAMPLE_PAUSE_MS));
    }
  }

  async #say({ passesTurn }) {
    const { text, speaker } = this.#form.elements;
    const message = { conversation_id: this.id, speaker: speaker.value, text: text.value };
    if (!message.text.trim()) return;
    text.value = "";
    if (passesTurn) [...speaker].find((choice) => !choice.checked).checked = true;
    this.#prompt();
    this.onSend(this.id);
    if (!(await this.#send(message)) && !text.value) [text.value, speaker.value] = [message.text, message.speaker];
    this.#prompt();
  }

  /** One at a time, so that a quick typist's messages keep their order. Resolves to whether it was taken. */
  #send(message) {
    this.#sending = this.#sending
      .then(() => post(message))
      .then(() => true, (error) => (this.onError(error), false));
    return this.#sending;
  }

  #prompt() {
    const { text, speaker } = this.#form.elements;
    text.placeholder = `Say something as ${speaker.value}`;
    text.focus();
  }
}
