// Creates and updates DOM elements. Every string becomes a text node, so a tenant name is never
// parsed as markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flattenChildren(children));
  return element;
}

const flattenChildren = (children) =>
  children.flat(9).filter((child) => child !== false && child != null);

export const createElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes = {}, ...children) =>
  populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );

/**
 * Updates the element's children in place. Existing nodes are reused, because a click is lost if
 * its target is replaced between mousedown and mouseup.
 */
export function patchChildren(element, ...children) {
  const targetNodes = flattenChildren(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  targetNodes.forEach((targetNode, index) => {
    const currentNode = element.childNodes[index];
    if (!currentNode) element.append(targetNode);
    else if (currentNode.nodeName !== targetNode.nodeName) currentNode.replaceWith(targetNode);
    else if (targetNode instanceof Element) patchElement(currentNode, targetNode);
    else if (currentNode.data !== targetNode.data) currentNode.data = targetNode.data;
  });
  while (element.childNodes.length > targetNodes.length) element.lastChild.remove();
}

function patchElement(currentNode, targetNode) {
  for (const name of currentNode.getAttributeNames())
    if (!targetNode.hasAttribute(name)) currentNode.removeAttribute(name);
  for (const { name, value } of targetNode.attributes)
    if (currentNode.getAttribute(name) !== value) currentNode.setAttribute(name, value);
  currentNode.onclick = targetNode.onclick;
  patchChildren(currentNode, ...targetNode.childNodes);
}
