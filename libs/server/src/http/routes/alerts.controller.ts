import { Body, Controller, Get, Inject, Param, Post, Query } from '@nestjs/common';
import { AlertCourier, type Delivery, type DeliveryFilter, listDeliveries } from '@tidegate/alerts';
import { Database } from '@tidegate/database';
import { withoutRows } from '@tidegate/events';
import type { z } from 'zod';
import { Caller } from '../../auth/auth.guard.js';
import type { Identity } from '../../auth/token.store.js';
import { Answers } from '../answers.decorator.js';
import {
  deliveryFilterSchema,
  lookupSchema,
  type Reasoned,
  reasonSchema,
  resendRequestSchema,
} from '../request.schemas.js';
import { alertSchema, deliverySchema, listOf } from '../response.schemas.js';

function deliveryView(stored: Delivery, { read_rows }: Identity) {
  const { position: _position, reached: _reached, refusals: _refusals, alert, ...delivery } = stored;
  return { ...delivery, alert: read_rows ? alert : withoutRows(alert) };
}

function deliveryList(deliveries: Delivery[], caller: Identity) {
  return { items: deliveries.map((delivery) => deliveryView(delivery, caller)), next_cursor: null };
}

@Controller()
export class AlertsController {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(AlertCourier) private readonly courier: AlertCourier,
  ) {}

  @Get('alerts')
  @Answers('viewer', 'List alerts, once for each of their destinations, newest first', listOf(deliverySchema))
  async listAlerts(@Query({ schema: deliveryFilterSchema }) filter: DeliveryFilter, @Caller() caller: Identity) {
    const page = await listDeliveries(this.database, filter);
    return { ...page, items: page.items.map((delivery) => deliveryView(delivery, caller)) };
  }

  @Post('alerts/:id/resend')
  @Answers('operator', 'Send an alert again, with the same id', listOf(deliverySchema))
  async resendAlert(
    @Param('id', { schema: lookupSchema }) id: string,
    @Body({ schema: resendRequestSchema }) { destination, reason }: z.output<typeof resendRequestSchema>,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.resend(id, destination, { name: caller.name, reason }), caller);
  }

  @Post('alerts/:id/dismiss')
  @Answers('operator', 'Give up on an undelivered alert, which ends the warning about it', listOf(deliverySchema))
  async dismissAlert(
    @Param('id', { schema: lookupSchema }) id: string,
    @Body({ schema: resendRequestSchema }) { destination, reason }: z.output<typeof resendRequestSchema>,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.dismiss(id, destination, { name: caller.name, reason }), caller);
  }

  @Post('destinations/:name/dismiss')
  @Answers(
    'operator',
    'Give up on all the undelivered alerts of a destination, also a removed one',
    listOf(deliverySchema),
  )
  async dismissDestinationAlerts(
    @Param('name', { schema: lookupSchema }) name: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.dismiss(undefined, name, { name: caller.name, reason }), caller);
  }

  @Post('destinations/:name/test')
  @Answers('operator', 'Send a made-up alert now. It fails if the destination does not take it.', alertSchema)
  testDestination(
    @Param('name', { schema: lookupSchema }) name: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    return this.courier.test(name, { name: caller.name, reason });
  }
}
